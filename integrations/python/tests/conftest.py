import pytest
from frameworks import ON_GPU, ON_HOST, Framework, open_framework


@pytest.fixture(params=[*ON_HOST, *ON_GPU])
def framework(request: pytest.FixtureRequest) -> Framework:
    return open_framework(request.param)
