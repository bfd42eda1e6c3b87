"""The one function that masks passwords. In each case, `PW` stands for a secret."""

import json
import random
from pathlib import Path

import pytest

from plugins.plugin_utils.formats.containerd import secrets
from plugins.plugin_utils.model.findings import CATALOGUE
from plugins.plugin_utils.model.masking import MASK, masked

CHECKOUT = Path(__file__).parents[2]
DIGEST = "sha256:" + "0f" * 32
NAMES = """rd.iscsi.password rd.iscsi.in.password iscsi_in_password inst.vncpassword rootpw sshpw passwd/root-password-again
passwd/user-password-crypted systemd.set_credential systemd.set_credential_binary systemd.setenv=SOME_TOKEN k3os.token --token
AWS_SECRET_ACCESS_KEY client_secret apiKey DB_PASS MYSQL_PWD luks.passphrase wifi.psk TOKEN_2 tailscale.authkey""".split()
# The text, with the part to be masked between < and >.
CASES = [
    *(f"ro {name}=<PW> quiet" for name in NAMES),
    "rootpw=<$6$PW$PW/PW.> ro",
    "rootpw=<PW&PW;PW,PW'PW=PW> ro",
    "rootpw=</PW> ro",
    "systemd.set_credential=<passwd.plaintext-password.root:PW> ro",
    'rootpw=<"PW PW"> ro',
    "rootpw=<'PW '\\''PW PW'> ro",
    'rootpw=<"PW \\" PW"> ro',
    'rootpw=<"PW PW PW>\nro',
    "rootpw=<PW\\ PW> ro",
    'ro "rootpw=<PW PW>" quiet',
    'ro "systemd.setenv=A_TOKEN=<PW PW>" quiet',
    'systemd.setenv="A_TOKEN=<PW PW>" quiet',
    '+"rootpw=<PW PW>" -quiet',
    '-GRUB_CMDLINE_LINUX="rootpw=<PW> quiet"\n+GRUB_CMDLINE_LINUX="quiet rootpw=<PW>"\n',
    'GRUB_CMDLINE_LINUX="rootpw=<\\"PW PW\\"> quiet"',
    'GRUB_CMDLINE_LINUX="\\"rootpw=<PW PW>\\" quiet"',
    "GRUB_CMDLINE_LINUX='ro rootpw=<\"PW PW\">'",
    'Environment="HTTPS_PROXY=http://<PW:PW>@proxy:3128" "API_TOKEN=<PW PW>" "NO_PROXY=a,b"',
    'Environment="PASSWORD=<PW PW>"',
    "Command ['mount', 'password=<PW>', '/mnt'] timed out",
    "netroot=iscsi:<PW:PW>@192.0.2.1::3260::iqn.2009-06.example:disk ro",
    "netroot=iscsi:<PW:PW:PW:P/W@PW>@[2001:db8::1]::3260::iqn.2009-06.example:disk ro",
    "root=iscsi:<PW:1234/PW>@192.0.2.1::::iqn ro",
    '"netroot=iscsi:<PW:PW PW>@192.0.2.1::::iqn" ro',
    'root="cifs://<PW:PW PW>@files/root" ro',
    "root=cifs://<PW:PW>@files/root ro",
    "rootflags=username=me,password=<PW> ro",
    "proxy=http://<PW:PW>@proxy:3128 inst.proxy=<PW:PW>@proxy:3128",
    "ds=nocloud-net;s=https://<PW:PW>@seed.example/ ro",
    "https://<PW>@git.example/a,https://<PW:P@W/PW#PW?PW>@git.example/b",
    "https://<PW:/PW>@git.example",
    f"docker://<PW:PW>@registry.example/pause@{DIGEST}",
    "E: Failed to fetch https://<PW:PW>@mirror.example/pool/c.deb  401 Unauthorized",
    "the API server at https://<PW:PW>@192.0.2.1:6443 does not answer",
    "ignition.config.url=https://a.example/c.ign?access_token=<PW>&arch=amd64 ro",
    "https://a.example/c?X-Amz-Credential=<PW%2FPW>&X-Amz-Expires=60&X-Amz-Signature=<PW>",
    '"https://a.example/c?sv=2024&sig=<PW%3D>&key=<PW>" ro',
    'GRUB_CMDLINE_LINUX="url=https://a.example/c?a=1\\&sig=<PW>"',
]
HARMLESS = [
    f"registry.example:5000/pause:3.10@{DIGEST} docker-pullable://pause@{DIGEST} docker://registry.example:5000/a/b:1@{DIGEST}",
    "crashkernel=512M-2G:64M,2G-:128M@16M video=HDMI-A-1:1920x1080@60 netconsole=6665@192.0.2.1/eth0,6666@192.0.2.2/",
    "netroot=iscsi:@192.0.2.1::3260::iqn.2009-06.example:disk netroot=iscsi:192.0.2.1::::iqn rd.iscsi.username=me",
    "rd.luks.key=/key:LABEL=keys module.sig_enforce=1 iommu.passthrough=1 vconsole.keymap=de cache_bypass=all key=value",
    "--token-auth-file=/etc/tokens --feature-gates=BoundToken=true,RotateSecret=false --tls-private-key-file=/a.key",
    "https://mirror.example:8443/@scope/a https://[::1]:6443/a@b https://a.example?to=a@b unix:///run/a@b.sock",
    "'https://mirror.example' is asked by root@node, and \"https://mirror.example:443\" by getty@tty1",
    'GRUB_CMDLINE_LINUX="quiet rootpw= ro" PASSWORD=${PASSWORD} TOKEN=$(TOKEN)',
    "secretName: agent\nautomountServiceAccountToken: false\nSecret/kube-system/agent",
    "Next: -e refit_take_over=me@laptop-20260101T000000Z-0a0b0c",
]


@pytest.mark.parametrize("case", CASES)
def test_a_secret_is_masked_and_its_surroundings_stay(case):
    parts = case.replace(">", "<").split("<")
    expected = MASK.join(parts[::2])
    assert masked("".join(parts)) == expected
    assert masked(expected) == expected


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_stays(text):
    assert masked(text) == text


def test_refits_own_wording_and_what_the_release_stored_stay():
    assert masked(CATALOGUE) == CATALOGUE
    for path in [*CHECKOUT.glob("tests/releases/*/*.json"), CHECKOUT / "examples/snapshot.json"]:
        stored = json.loads(path.read_text())
        assert masked(stored) == stored, path


def test_nested_data_is_masked_in_a_copy():
    data = {"Secret/a/token": [{"text": "rootpw=PW"}, 1, None, ("token=PW",)], "password": True}
    assert masked(data) == {"Secret/a/token": [{"text": f"rootpw={MASK}"}, 1, None, (f"token={MASK}",)], "password": True}
    assert data["Secret/a/token"][0] == {"text": "rootpw=PW"}


def test_a_quoted_value_is_masked_across_the_words_of_a_command_line():
    assert masked({"command_line": 'ro rootpw="PW PW PW" quiet'.split()}) == {"command_line": ["ro", f"rootpw={MASK}", "quiet"]}


def test_masking_again_changes_nothing():
    """The fingerprint of a saved snapshot rests on this."""
    pieces = ["token=", "sig=", "A=", "a=", "proxy=", "http://", "iscsi:", "u:p", "x", "80", "true", '\\"', "@sha256:", *"@\"' \n/?&:.\\"]
    chance = random.Random(0)
    for _round in range(30_000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 14)))
        assert masked(masked(text)) == masked(text), text


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "a=",
        "token",
        "token=",
        "?sig=&",
        '"token=',
        "token='",
        "://",
        "://a:",
        '"://a:b ',
        "iscsi:",
        "@",
        '\\"',
        "'",
        "1_",
        "#",
        "auth",
    ],
)
def test_a_long_text_is_masked_to_its_end(piece):
    """Quadratic work on these would take hours."""
    text = f"#{piece * (400_000 // len(piece))}=\nrootpw=PW"
    assert masked(text).endswith(f"\nrootpw={MASK}")
    assert secrets.mask((), text).endswith(f"\nrootpw={MASK}")


def test_containerds_config_is_masked_in_the_same_way():
    config = {"endpoint": ["https://me:P/W@a.example/v2?token=PW"], "comment": "# old password = 'PW'\n"}
    assert secrets.mask((), config) == {"endpoint": [f"https://{MASK}@a.example/v2?token={MASK}"], "comment": f"# old password = {MASK}\n"}
