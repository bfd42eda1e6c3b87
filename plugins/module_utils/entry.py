"""What every module that runs on a node does around its one call."""

from typing import Any, Callable, Dict

from .errors import RefitError, Refusal


def run_module(module: Any, job: Callable[[Dict[str, Any]], Dict[str, Any]]) -> None:
    try:
        result = job(dict(module.params))
    except Refusal as refusal:
        module.fail_json(msg=refusal.evidence, finding=refusal.finding)
    except PermissionError as error:
        module.fail_json(msg=f"{error}. refit needs root on a node; check the become settings")
    except (RefitError, OSError) as error:
        module.fail_json(msg=str(error))
    else:
        module.exit_json(**result)
