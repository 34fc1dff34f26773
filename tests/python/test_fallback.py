import pytest
import torch
from helpers import assert_matches_cpu

MATRIX = torch.arange(16.0).view(4, 4).sin() + 3 * torch.eye(4)


def test_the_fallback_is_forbidden_or_warns_once_and_is_counted(monkeypatch):
    a = MATRIX.to("vk")
    with pytest.raises(NotImplementedError, match="aten::linalg_inv_ex.*VKTUNE_FALLBACK"):
        a.inverse()
    monkeypatch.setenv("VKTUNE_FALLBACK", "sometimes")
    with pytest.raises(ValueError, match="'sometimes'"):
        a.inverse()
    monkeypatch.delenv("VKTUNE_FALLBACK")
    with pytest.warns(UserWarning, match="aten::linalg_inv_ex") as warnings:
        results = a.inverse(), torch.linalg.inv(a, out=a.new_empty(0))
    assert len(warnings) == 1
    assert all(each.cpu().equal(MATRIX.inverse()) for each in results)
    assert torch.vk.fallback_counts()["aten::linalg_inv_ex.inverse"] == 2


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a: torch.geqrf(a), "it has no vk kernel yet"),
        (lambda a: a.view(torch.complex64).sin(), "no kernels for complex64"),
        (lambda a: a.to(torch.float8_e4m3fn), "no kernels for float8_e4m3fn"),
        (lambda a: torch._addmm_activation(*[a.int()] * 3), "takes only float32"),
    ],
)
def test_the_error_and_the_warning_name_the_cause(function, cause, monkeypatch):
    with pytest.raises(NotImplementedError, match=cause):
        function(MATRIX.to("vk"))
    monkeypatch.delenv("VKTUNE_FALLBACK")
    with pytest.warns(UserWarning, match=f"runs on the CPU, because .*{cause}"):
        function(MATRIX.to("vk"))


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
class TestWithFallback:
    @pytest.fixture(autouse=True)
    def allowed(self, monkeypatch):
        monkeypatch.delenv("VKTUNE_FALLBACK")

    def test_a_number_on_the_left_leaves_the_result_on_the_device(self):
        z = torch.complex(MATRIX, MATRIX.T)
        for result, expected in [(1 - z.to("vk"), 1 - z), (torch.tensor(2.0) * z.to("vk"), 2 * z)]:
            assert result.device.type == "vk" and result.cpu().equal(expected)

    def test_complex_numbers(self):
        z = torch.complex(MATRIX, MATRIX.T)
        assert_matches_cpu(lambda z: (z * z.conj(), z.conj().imag + 1, z.T.contiguous(), z.abs(), z.sum(), z @ z), z)
        assert_matches_cpu(lambda z: (z.conj().mul_(1 + 2j), z)[1], z)
        assert_matches_cpu(lambda z: (z.trace(), z[0].vdot(z[1]), z.angle()), z)

    def test_what_the_cpu_lacks_in_half_is_widened(self):
        halves = MATRIX.half()
        torch.testing.assert_close(torch.geqrf(halves.to("vk"))[0].cpu(), torch.geqrf(halves.float())[0].half())
