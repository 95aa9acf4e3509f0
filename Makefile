# Each target does its own set-up, in .venv. Set PYTHON to choose the interpreter.
BIN := .venv/bin
SETUP := sh packaging/setup.sh

.PHONY: demo test benchmark lint format dist bundle clean

demo: ## Open the Cluster API storm. With no display, write its report and pictures.
	@$(SETUP)
	$(BIN)/stormscope --demo

test: ## Run the tests. ARGS goes to pytest. Those that need etcd and Kubernetes on PATH are skipped without them.
	@$(SETUP) test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

benchmark: ## Measure speed and memory. ARGS may name parts, or be --help.
	@$(SETUP) test
	$(BIN)/python -m benchmarks $(ARGS)

lint: ## Check style, types, the direction of imports, and the C for warnings.
	@$(SETUP) lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	CFLAGS="-Wall -Wextra -Wshadow -Wvla -Werror" $(BIN)/python -c "from viewer.compiled.building import build; build()"

format: ## Put style right.
	@$(SETUP) lint
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

dist: ## Build the sdist and the wheel, in dist/.
	@$(SETUP) bundle
	$(BIN)/python -m build

bundle: ## Build the standalone program, in dist/stormscope/.
	@$(SETUP) bundle
	$(BIN)/pyinstaller --noconfirm --log-level WARN packaging/stormscope.spec

clean:
	rm -rf .venv build dist stormscope-report
