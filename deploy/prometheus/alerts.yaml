# Alerts on the standing queries in the file beside this one. Name it under rule_files in prometheus.yml.
groups:
  - name: hayrake
    rules:
      - alert: ManyServerErrors
        expr: |
          sum by (instance) (rate(hayrake_query_total{query="requests", status=~"5.."}[5m]))
            / sum by (instance) (rate(hayrake_query_total{query="requests"}[5m])) > 0.05
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests on {{ $labels.instance }} fail."

      - alert: LogLinesMayBeLost
        expr: increase(hayrake_query_possible_losses_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "The counter {{ $labels.query }} on {{ $labels.instance }} may lack lines ({{ $labels.cause }})."

      - alert: StandingQueryIsBehind
        expr: hayrake_query_lag_seconds > 120 or hayrake_query_problems > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The counter {{ $labels.query }} on {{ $labels.instance }} is not current. The daemon's log says why."
