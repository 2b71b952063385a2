# Example alerts on `dshield metrics`. Name this file under `rule_files` in prometheus.yml.
groups:
  - name: dshield
    rules:
      - alert: DShieldIntegrityErrors
        expr: increase(dshield_integrity_errors_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} refused data that was not authentic. Run dshield scrub."
      - alert: DShieldBadBlocks
        expr: dshield_bad_blocks > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} has blocks that cannot be read. Run dshield scrub."
      - alert: DShieldNotWritable
        expr: dshield_state{state=~"read-only|no-ssd"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} is {{ $labels.state }}. Run dshield doctor."
      - alert: DShieldCardDown
        expr: dshield_up == 0 or dshield_cards < max_over_time(dshield_cards[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A card is gone, or does not answer. Run dshield doctor."
      - alert: DShieldHostileSsd
        expr: >
          increase(dshield_refused_dma_total[1h]) > 0
          or increase(dshield_false_completions_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The SSD of {{ $labels.device }} broke the protocol."
      - alert: DShieldSsdFailing
        expr: >
          increase(dshield_media_errors_total[1h]) > 0 or delta(dshield_mended_blocks[1h]) > 0
          or dshield_damaged_header_copies > 0
        labels: {severity: warning}
        annotations:
          summary: "The SSD of {{ $labels.device }} is losing data."
      - alert: DShieldLocked
        expr: dshield_state{state="locked"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} is still locked."
      - alert: DShieldMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*dshield.prom"} > 600
        labels: {severity: warning}
        annotations:
          summary: "dshield-metrics.timer has stopped."
