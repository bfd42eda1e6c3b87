"""Tokens that end sooner than the ten minutes below which the API server issues none."""

import base64
import json
import time

import yaml
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils


def ending_in(seconds, folder):
    """Returns a kubeconfig of refit-migrate beside the lab's own, whose token is signed anew with the cluster's key."""
    config = yaml.safe_load((folder / "migrate.conf").read_text())
    header, payload, _signature = config["users"][0]["user"]["token"].split(".")
    claims = {**json.loads(base64.urlsafe_b64decode(payload + "==")), "exp": int(time.time()) + seconds}
    signed = f"{header}.{encoded(json.dumps(claims).encode())}"
    key = serialization.load_pem_private_key((folder / "pki/sa.key").read_bytes(), None)
    numbers = utils.decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
    signature = b"".join(number.to_bytes(32, "big") for number in numbers)
    config["users"][0]["user"]["token"] = f"{signed}.{encoded(signature)}"
    path = folder / f"ending-{claims['exp']}.conf"
    path.write_text(yaml.safe_dump(config))
    return path


def encoded(content):
    return base64.urlsafe_b64encode(content).decode().rstrip("=")
