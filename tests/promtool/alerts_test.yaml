# For "promtool test rules". The scrapes are a minute apart, as they are by default.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: the first 400 errors come within one scrape
    interval: 1m
    input_series:
      - {series: 'hayrake_query_total{instance="a", query="requests", status="200"}', values: 9000+100x20}
      - {series: 'hayrake_query_total{instance="a", query="requests", status="502"}', values: _x10 400x10}
    promql_expr_test:
      - &quiet {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - &errors
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ManyServerErrors"}', value: 1}]
      - expr: sum(hayrake_query:increase5m{status="502"})
        eval_time: 12m
        exp_samples: [{labels: "{}", value: 400}]
      - {expr: ALERTS, eval_time: 16m, exp_samples: []}

  - name: they are the first lines of all
    interval: 1m
    input_series:
      - {series: 'hayrake_query_keys{instance="a", query="requests"}', values: 0x9 1x10}
      - {series: 'hayrake_query_total{instance="a", query="requests", status="502"}', values: _x10 400x10}
    promql_expr_test: [*quiet, *errors]

  - name: they come in the scrape after the first count
    interval: 1m
    input_series:
      - {series: 'hayrake_query_total{instance="a", query="requests", status="200"}', values: _x9 9000+100x10}
      - {series: 'hayrake_query_total{instance="a", query="requests", status="502"}', values: _x10 400x10}
    promql_expr_test: [*quiet, *errors]

  - name: they come while the daemon restarts
    interval: 1m
    input_series:
      - {series: 'hayrake_query_total{instance="a", query="requests", status="200"}', values: 9000x7 stale _ 9000x10}
      - {series: 'hayrake_query_total{instance="a", query="requests", status="502"}', values: _x10 400x10}
    promql_expr_test: [*quiet, *errors]

  - name: neither a slow first count nor a long pause is a burst
    interval: 1m
    input_series:
      - {series: 'hayrake_query_lag_seconds{instance="a", query="requests"}', values: 0x30}
      - series: hayrake_query_keys{instance="a", query="requests"}
        values: _x3 2x4 stale _x10 2x10
      - series: hayrake_query_total{instance="a", query="requests", status="200"}
        values: _x3 9000+100x4 stale _x10 9900+100x10
      - series: hayrake_query_total{instance="a", query="requests", status="502"}
        values: _x3 5000x4 stale _x10 5000x10
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[30m])", eval_time: 29m, exp_samples: []}

  - name: a doubt in either direction, before the first scrape or later
    interval: 1m
    input_series:
      - {series: 'hayrake_query_possible_losses_total{query="early", cause="copy"}', values: 1x140}
      - {series: 'hayrake_query_possible_repeats_total{query="early"}', values: 1x140}
      - {series: 'hayrake_query_possible_losses_total{query="late", cause="edited"}', values: 0x69 1x70}
      - {series: 'hayrake_query_possible_repeats_total{query="late"}', values: 0x69 1x70}
    promql_expr_test:
      - expr: count by (alertname, query) (ALERTS)
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="LogLinesMayBeLost", query="early"}', value: 1}
          - {labels: '{alertname="LogLinesMayBeCountedTwice", query="early"}', value: 1}
      - expr: count by (alertname, query) (ALERTS)
        eval_time: 71m
        exp_samples:
          - {labels: '{alertname="LogLinesMayBeLost", query="late"}', value: 1}
          - {labels: '{alertname="LogLinesMayBeCountedTwice", query="late"}', value: 1}
      - {expr: ALERTS, eval_time: 135m, exp_samples: []}
