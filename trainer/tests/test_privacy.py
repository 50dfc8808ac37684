from pathlib import Path
from urllib.parse import urlsplit

from planwright_trainer.environment import Environment, Pool
from planwright_trainer.run_folder import RunFolder
from planwright_trainer.settings import Episodes

EPISODES = Episodes(
    candidates=1,
    turns=None,
    pairs=1,
    timeout="30s",
    max_reply_tokens=1,
    side_by_side=1,
    withhold_values=False,
)


def test_no_password_is_among_the_arguments_of_rollouts(planwright, database, workload):
    with Environment(Pool(planwright, [database]), [workload], EPISODES) as environment:
        arguments = Path(f"/proc/{environment._process.pid}/cmdline").read_text()
        assert environment.statements
    assert "rollouts" in arguments and urlsplit(database).password not in arguments


def test_only_its_owner_can_enter_a_runs_folder(tmp_path):
    (tmp_path / "run").mkdir(mode=0o755)
    RunFolder(tmp_path / "run").open({})
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o700
