"""The cause, the remedy and the fix that each kind of report gets."""

import shlex

import pytest

from envbuild import api
from tests.support.logs import alarms, diagnose, pip_list, smi, traceback
from tests.support.reports import BROKEN, OWN, RTX_3090


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_set_up(name):
    text, code, subject, cause, remedy = BROKEN[name]
    diagnosis = diagnose(text)
    first = diagnosis.ordered[0]
    assert (diagnosis.verdict, first.code, first.subject) == ("fails", code, subject)
    assert cause in first.message
    assert remedy in diagnosis.remedy
    assert bool(diagnosis.fix) == bool(diagnosis.fix_changes)


def test_typeset_quotes_make_no_difference():
    text = BROKEN["a name that was removed"][0]
    assert diagnose(text.replace("'", "’").replace('"', "”")).remedy == diagnose(text).remedy


def resolves(fix):
    words = shlex.split(fix)[2:]
    pairs = list(zip(words[1::2], words[2::2], strict=True))
    options = {flag[2:].replace("-", "_"): value for flag, value in pairs if flag != "--with"}
    packages = [value for flag, value in pairs if flag == "--with"]
    return api.resolve(words[:1], packages=packages, **options).to_json()


@pytest.mark.parametrize("name", BROKEN)
def test_a_fix_resolves_on_the_reporters_machine(name):
    text = BROKEN[name][0]
    diagnosis = diagnose(text if "--gpu" in (diagnose(text).fix or "") else text + "\n" + RTX_3090)
    assert diagnosis.remedy
    if diagnosis.fix:
        (build,) = resolves(diagnosis.fix)["builds"]
        assert (build["verdict"] == "ok") == ("A doubt remains" not in diagnosis.fix_changes)
        assert f"{build['framework']} {build['version']} for CUDA {build['cuda']}" in diagnosis.fix_changes


@pytest.mark.parametrize(
    "name, fix",
    [
        ("another torch release", "torch==2.3.0 --with flash-attn"),
        (
            "no kernel in torch, under a package",
            'torch==2.7.0 --cuda 12.8 --gpu "RTX 5090" --driver 580.65.06 --os linux',
        ),
        ("Paddle's list of cards", "paddle==3.2.0 --cuda 12.9 --gpu 12.0 --os windows"),
        ("a listed NumPy 2", 'torch==2.1.2 --with "numpy<2"'),
        ("a package of one's own", None),
        ("a suspended driver", None),
        ("no container toolkit", None),
        ("a Jetson", None),
    ],
)
def test_the_fix_has_what_is_at_fault_or_there_is_none(name, fix):
    assert diagnose(BROKEN[name][0]).fix == (fix and f"envbuild up {fix}")


@pytest.mark.parametrize("name", OWN)
@pytest.mark.parametrize(
    "beside",
    [
        "",
        RTX_3090 + pip_list("torch 2.4.0", "torchvision 0.19.0"),
        # None of these is the cause.
        RTX_3090 + pip_list("torch 2.1.2+cu121", "torchaudio 2.4.0", "numpy 2.0.1"),
        "OS: Windows 11\n" + RTX_3090 + pip_list("torch 2.4.0"),
    ],
)
def test_an_error_of_the_program_gets_no_upgrade(name, beside):
    text, cause = OWN[name]
    diagnosis = diagnose(f"{text}\n{beside}")
    assert (diagnosis.verdict, diagnosis.fix) == ("unknown", None)
    assert alarms(diagnosis) <= {"program-error", "out-of-memory"}
    assert cause in diagnosis.ordered[0].message
    assert "pip" not in diagnosis.remedy


def test_a_known_change_is_not_blamed_on_a_release_that_lacks_it():
    text = traceback(
        "diffusers/utils.py", error="ImportError: cannot import name 'cached_download' from 'huggingface_hub'"
    )
    assert "0.26" not in diagnose(text + "huggingface_hub==0.20.3").remedy


def test_a_package_of_an_unknown_name_is_never_offered():
    diagnosis = diagnose("ModuleNotFoundError: No module named 'my_utils'")
    assert (diagnosis.verdict, alarms(diagnosis)) == ("unknown", {"package-missing"})
    assert "my" not in diagnosis.remedy
    assert "`pip install opencv-python`" in diagnose("ModuleNotFoundError: No module named 'cv2'").remedy


def test_text_of_the_log_reaches_no_command():
    diagnosis = diagnose("a 1.0 requires b<2;$(reboot), but you have b 3.0 which is incompatible.\ntorch==2.4.0")
    assert "b<2" in diagnosis.remedy
    assert "reboot" not in f"{diagnosis.remedy} {diagnosis.fix}"


@pytest.mark.parametrize(
    "complaint, command",
    [
        ("Since the upgrade training is much slower.", "envbuild compare"),
        ("升级以后训练很慢", "envbuild compare"),
        ("My dataloader workers wait all the time.", "envbuild doctor --data"),
        ("GPU利用率很低", "envbuild doctor --data"),
    ],
)
def test_a_complaint_is_sent_to_what_measures_it(complaint, command):
    diagnosis = diagnose(f"{complaint}\n" + smi("550.54.14", 12.4, "Tesla T4") + "torch==2.4.0+cu121")
    assert (alarms(diagnosis), diagnosis.fix) == (set(), None)
    assert command in diagnosis.remedy
