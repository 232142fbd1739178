"""How a model is refused."""


class UnsupportedModel(ValueError):
    """The file is damaged, or asks for something that the engine would not compute exactly."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise UnsupportedModel(problem)
