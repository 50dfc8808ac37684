"""Failures that the user can act on. Exit statuses are planwright's."""


class TrainerError(Exception):
    exit_status: int

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(f"error: {cause}\nnext:  {next_step}")


class BadInput(TrainerError):
    exit_status = 2


class CouldNotRun(TrainerError):
    exit_status = 3
