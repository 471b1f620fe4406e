from unittest import mock

import pytest

from tooltriage.sandbox import Sandbox


class _Unchecked(Sandbox):
    _runs_cpython = True


def sandbox_without(*missing, cpython=False, **options):
    """A sandbox on a machine that seems to lack the named layers. `cpython` tests the other layers alone."""
    layers = tuple(layer for layer, active in Sandbox().layers.items() if active and layer not in missing)
    sandbox = (_Unchecked if cpython else Sandbox)(**options)
    with mock.patch("tooltriage.sandbox.box.detect_layers", return_value=layers):
        assert not any(sandbox.layers[layer] for layer in missing)
    return sandbox


@pytest.fixture(scope="session")
def without():
    return sandbox_without


@pytest.fixture(scope="session")
def full_confinement():
    if not Sandbox().fully_confined:
        pytest.skip("this machine lacks a layer of confinement")


@pytest.fixture(scope="package")
def box(full_confinement):
    with sandbox_without(timeout=30) as sandbox:
        yield sandbox


@pytest.fixture(scope="package")
def unguarded(full_confinement):
    """Layer two alone, as if code had found a way round the policy."""
    with sandbox_without("policy", timeout=30) as sandbox:
        yield sandbox
