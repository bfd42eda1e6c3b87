---
findings:
  rollback.backups_pruned:
    severity: blocker
    fix: >-
      Leave that migration out of refit_migrations, or the node out with --limit.
      To take the node back, rebuild it or restore it from a backup of your own.
