PYTHON ?= python3
# Without cached bytecode, every command would start by compiling the package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint speed coverage defaults fuzz clean

demo: .venv-demo/ready
	.venv-demo/bin/benchmark validate protocols/renewals.yaml
	.venv-demo/bin/benchmark split protocols/renewals.yaml
	.venv-demo/bin/benchmark compare protocols/renewals.yaml

test: .venv-test/ready
	.venv-test/bin/pytest -q -n auto

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy

speed: .venv-speed/ready
	.venv-speed/bin/python -m benchmarks.speed $(ARGS)

coverage: .venv-test/ready
	.venv-test/bin/python -m benchmarks.coverage

defaults: .venv-test/ready
	.venv-test/bin/python -m benchmarks.defaults $(ARGS)

fuzz: .venv-test/ready
	.venv-test/bin/python -m tests.damage 10000

EXTRAS_test = [dev]
EXTRAS_speed = [speed]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable ".$(EXTRAS_$*)"
	touch $@

clean:
	rm -rf .venv-* protocols/*.lock protocols/*.results protocols/*/*.lock protocols/*/*.results
