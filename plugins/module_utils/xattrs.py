"""A path's extended attributes, ACLs among them. Symlinks are never followed."""

import base64
import errno
import os
from typing import Dict

from .errors import RefitError

# Values in base64, by name.
Attributes = Dict[str, str]
SELINUX_LABEL = "security.selinux"
# A kernel that maintains these writes them itself, and may accept no other value.
_KERNELS_OWN = ("security.ima", "security.evm")
# They vouch for one content, or grant it privileges. A write in place would not keep them either.
OF_CONTENT = (*_KERNELS_OWN, "security.capability")
_ACCESS_ACL = "system.posix_acl_access"
_NOT_THERE = (errno.ENOTSUP, errno.ENODATA)


def read(located: str) -> Attributes:
    """Returns all but the SELinux label, which has a field of its own. A file system without attributes gives none."""
    try:
        names = os.listxattr(located, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NOT_THERE:
            raise
        return {}
    return {name: base64.b64encode(os.getxattr(located, name, follow_symlinks=False)).decode() for name in names if name != SELINUX_LABEL}


def for_other_content(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if name not in OF_CONTENT}


def replace(located: str, wanted: Attributes, shown: str) -> None:
    """Sets these and removes the others, such as an inherited ACL. What a security module has put there stays."""
    found = read(located)
    unwanted = [name for name in found if name not in wanted and not name.startswith("security.")]
    # The ACL comes last, since it can take away the right to set the others.
    missing = sorted((name for name in wanted if wanted[name] != found.get(name)), key=lambda name: name == _ACCESS_ACL)
    for name in unwanted:
        try:
            os.removexattr(located, name, follow_symlinks=False)
        except OSError as error:
            # XFS lists an ACL under two names, and removes both at once.
            if error.errno not in _NOT_THERE:
                raise RefitError(f"{shown} would gain the attribute {name}, which cannot be removed: {error.strerror}") from None
    for name in missing:
        try:
            os.setxattr(located, name, base64.b64decode(wanted[name]), follow_symlinks=False)
        except OSError as error:
            if name not in _KERNELS_OWN:
                raise RefitError(f"{shown} cannot keep its attribute {name}: {error.strerror}") from None
