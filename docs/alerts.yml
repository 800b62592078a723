# Example Prometheus rules for `certgate inventory --format prometheus`.
groups:
  - name: certgate
    rules:
      - alert: CertificateNotRenewed
        expr: time() - certgate_certificate_due_timestamp_seconds > 2 * 86400
        labels:
          severity: warning
        annotations:
          summary: 'The certificate for {{ $labels.name }} in {{ $labels.root }} has been due for over 2 days.'
      - alert: CertificateExpiresSoon
        # A short-lived certificate always has little time left, so it must be due as well.
        expr: certgate_certificate_expiry_timestamp_seconds - time() < 7 * 86400 and certgate_certificate_due_timestamp_seconds < time()
        labels:
          severity: critical
        annotations:
          summary: 'The certificate for {{ $labels.name }} in {{ $labels.root }} has expired, or expires within 7 days.'
      - alert: CertificateUnusable
        expr: certgate_certificate_info{status=~"revoked|expired"}
        labels:
          severity: critical
        annotations:
          summary: 'The certificate for {{ $labels.name }} in {{ $labels.root }} is {{ $labels.status }}.'
      - alert: CertificateInventoryIncomplete
        expr: certgate_inventory_complete == 0 or absent(certgate_inventory_complete)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A report, a root or a certificate could not be read, or the metrics are missing. Run `certgate inventory` to see which.
      - alert: CertificateScanStopped
        expr: time() - certgate_last_scan_timestamp_seconds > 2 * 86400
        labels:
          severity: warning
        annotations:
          summary: 'The certificates of {{ $labels.root }} have not been scanned for over 2 days.'
