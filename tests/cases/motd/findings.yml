---
link: https://example.org/motd
findings:
  motd.old:
    severity: warning
    fix: None. migrate writes the new message.
