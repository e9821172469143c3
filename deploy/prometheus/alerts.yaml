# Rules for the standing queries in the file beside this one. Name it under rule_files in prometheus.yml.
groups:
  - name: hayrake
    rules:
      # Use this in place of increase() and rate(), which miss the lines with which a series starts. A series is
      # new if its query was shown in a scrape without it, and then all that it has counted is an increase. Those
      # of the first count appear together with their query, so what the files held at first is no burst.
      - record: hayrake_query:increase5m
        expr: |
          (
            hayrake_query_total
            and count_over_time(hayrake_query_total[5m]) < on (job, instance, query) group_left ()
              max by (job, instance, query) (count_over_time({__name__=~"hayrake_query_(total|keys)"}[5m]))
          )
          or increase(hayrake_query_total[5m])

      - alert: ManyServerErrors
        expr: |
          sum by (instance) (hayrake_query:increase5m{query="requests", status=~"5.."})
            / sum by (instance) (hayrake_query:increase5m{query="requests"}) > 0.05
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests on {{ $labels.instance }} fail."

      # In these two, the second line is for a doubt that came before the first scrape.
      - alert: LogLinesMayBeLost
        expr: |
          increase(hayrake_query_possible_losses_total[1h]) > 0
            or (hayrake_query_possible_losses_total > 0 unless hayrake_query_possible_losses_total offset 1h)
        labels: {severity: info}
        annotations:
          summary: "The counter {{ $labels.query }} on {{ $labels.instance }} may lack lines ({{ $labels.cause }})."

      - alert: LogLinesMayBeCountedTwice
        expr: |
          increase(hayrake_query_possible_repeats_total[1h]) > 0
            or (hayrake_query_possible_repeats_total > 0 unless hayrake_query_possible_repeats_total offset 1h)
        labels: {severity: info}
        annotations:
          summary: "The counter {{ $labels.query }} on {{ $labels.instance }} may have lines twice."

      - alert: StandingQueryIsBehind
        expr: hayrake_query_lag_seconds > 120 or hayrake_query_problems > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The counter {{ $labels.query }} on {{ $labels.instance }} is not current. The daemon's log says why."
