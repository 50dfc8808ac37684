import json
import os
import subprocess
from pathlib import Path

import pytest

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from safetensors.torch import load_file
from support import SMALL_MODEL
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, set_seed

from planwright_trainer.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def planwright():
    program = Path(os.environ.get("PLANWRIGHT", ROOT / "target/quick/planwright"))
    assert program.exists(), f"{program} is missing: run scripts/test, or set PLANWRIGHT"
    return str(program)


@pytest.fixture(scope="session")
def database():
    script = ROOT / "scripts/postgres"
    with subprocess.Popen(
        [script, "serve", "jit=off"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        url = server.stdout.readline().strip()
        load = [script, "exec", "psql", "-Xq", "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(load, input=(Path(__file__).parent / "schema.sql").read_bytes(), check=True)
        yield url
        server.communicate()


@pytest.fixture(scope="session")
def live(planwright, database):
    """The options that let the trainer play episodes."""
    return ["--planwright", planwright, "--db", database]


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """Holds train.sql and held_out.sql."""
    folder = tmp_path_factory.mktemp("workload")
    join = "SELECT count(*) FROM owners o JOIN pets p ON p.owner_id = o.id WHERE o.id < {};\n"
    (folder / "train.sql").write_text(join.format(900) + join.format(950))
    (folder / "held_out.sql").write_text(
        "SELECT count(*) FROM pets p JOIN visits v ON v.pet_id = p.id"
    )
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Random weights in the small model's architecture, for tests that need many steps."""
    folder = tmp_path_factory.mktemp("tiny")
    config = AutoConfig.from_pretrained(SMALL_MODEL)
    config.update({"hidden_size": 18, "head_dim": 8, "intermediate_size": 32})
    config.update({"num_hidden_layers": 1, "initializer_range": 0.3})
    set_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def trainer(capfd):
    """Runs the command line, and returns its report, or its error where it must fail."""

    def run(*arguments, status=0):
        capfd.readouterr()
        actual = main([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        run.log = printed.err
        assert actual == status, printed.err
        return printed.err if status else json.loads(printed.out)

    return run


@pytest.fixture
def weights():
    return lambda adapter: load_file(Path(adapter) / "adapter_model.safetensors")


@pytest.fixture
def losses(monkeypatch):
    """Records each batch that reaches the loss of one of TRL's trainers, and that loss."""

    def watch(trainer_class):
        seen = []
        original = trainer_class.compute_loss

        def recorded(self, model, inputs, *arguments, **keywords):
            loss = original(self, model, inputs, *arguments, **keywords)
            seen.append((inputs, loss.item()))
            return loss

        monkeypatch.setattr(trainer_class, "compute_loss", recorded)
        return seen

    return watch
