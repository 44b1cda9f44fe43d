"""Which checks a shell command ran, and whether they passed."""

import pytest

from thoughtgraph.capture.checks import checks_of, error_lines

GO_OK = "ok  \tshop/cart\t0.2s\nok  \tshop/pay\t(cached)\n"
GO_FAIL = "--- FAIL: TestPay (0.00s)\nFAIL\nFAIL\tshop/pay\t0.1s\nok  \tshop/tax\t0.1s\nFAIL\n"
CARGO_OK = "test result: ok. 4 passed; 0 failed; 0 ignored; finished in 0.00s\n"
MAVEN_OK = "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n"
# For each runner: how the output of a pass ends, and how that of a failure ends.
SUMMARIES = {
    "pytest -q": ("3 passed, 1 warning in 0.1s", "1 failed, 2 passed in 0.1s"),
    "python -m pytest": ("==== 3 passed in 0.1s ====", "==== 2 passed, 1 error in 0.1s ===="),
    "python3 -m unittest": (
        "Ran 2 tests in 0.1s\n\nOK",
        "Ran 2 tests in 0.1s\n\nFAILED (errors=1)",
    ),
    "tox": ("  congratulations :) (2 seconds)", "3 passed in 0.1s\n  evaluation failed :( (2 s)"),
    "npx jest": ("Tests:       2 passed, 2 total", "Test Suites: 1 failed\nTests:  2 passed"),
    "pnpm vitest run": ("      Tests  2 passed (2)", "      Tests  1 failed | 1 passed (2)"),
    "yarn mocha": ("  2 passing (4ms)", "  1 passing (4ms)\n  1 failing"),
    "node --test": ("# pass 2\n# fail 0", "# pass 1\n# fail 1"),
    "bun test": (" 2 pass\n 0 fail", " 1 pass\n 1 fail"),
    "npx playwright test": ("  2 passed (3.1s)", "  1 failed\n    a.spec.ts\n  1 passed (3s)"),
    "go test ./...": (GO_OK, GO_FAIL),
    "mise run test:ci": (GO_OK, GO_OK + "[test:ci] ERROR task failed"),
    "make -j4 test": (GO_OK, GO_OK + "make: *** [Makefile:9: test] Error 1"),
    "cargo +nightly test": (CARGO_OK, CARGO_OK + "test result: FAILED. 1 passed; 1 failed;"),
    "./mvnw -B test": (MAVEN_OK, "[ERROR] Tests run: 3, Failures: 1, Errors: 0"),
    "./gradlew test": ("BUILD SUCCESSFUL in 3s", "BUILD FAILED in 3s"),
    "bundle exec rspec": ("3 examples, 0 failures", "3 examples, 0 failures, 1 error occurred"),
    "bin/rails test": (
        "3 runs, 5 assertions, 0 failures, 0 errors, 0 skips",
        "3 runs, 5 assertions, 0 failures, 1 errors, 0 skips",
    ),
    "dotnet test": ("Passed!  - Failed:     0, Passed: 3", "Failed!  - Failed:     1, Passed: 2"),
    "uv run ruff check": ("All checks passed!", "Found 2 errors."),
    "mypy": ("Success: no issues found in 2 source files", "Found 1 error in 1 file (checked 2)"),
    "npm run lint": ("✖ 1 problem (0 errors, 1 warning)", "✖ 1 problem (1 error, 0 warnings)"),
    "golangci-lint run": ("0 issues.", "2 issues:\n* errcheck: 2"),
    "rubocop": ("2 files inspected, no offenses detected", "2 files inspected, 1 offense detected"),
    "npx tsc": ("", "a.ts(3,7): error TS2322: Type 'string' is not assignable to 'number'."),
    "go build ./...": ("", "# shop/pay\npay/pay.go:4:2: undefined: total"),
    "cargo build": ("    Finished `dev` profile target(s) in 0.2s", "error: could not compile `a`"),
    "dotnet build": ("Build succeeded.", "Build FAILED."),
}


def results(command, output="", exit_code=0):
    return {check.kind: check.passed for check in checks_of(command, output, exit_code)}


@pytest.mark.parametrize("hiding", [" 2>&1 | tail -20", " || true", "; echo done", " | tee log"])
@pytest.mark.parametrize("command", SUMMARIES)
def test_the_summary_decides_when_the_exit_code_is_hidden(command, hiding):
    passing, failing = SUMMARIES[command]
    coloured = "".join(f"\x1b[1m\x1b[31m{line}\x1b[0m\r\n" for line in failing.splitlines())

    assert list(results(command + hiding, passing).values()) == [True]
    assert list(results(command + hiding, failing).values()) == [False]
    assert list(results(command + hiding, coloured).values()) == [False]


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("cd api && CI=1 timeout 60 .venv/bin/pytest -x", "test"),
        ("uv run --with pytest-cov --no-sync python -m pytest", "test"),
        ("poetry run coverage run -m pytest", "test"),
        ("python manage.py test shop", "test"),
        ("python tests/test_pay.py", "test"),
        ("docker compose -f ci.yml run --rm -e A=1 web pytest", "test"),
        ("docker run --rm -v .:/app node:22 sh -c 'cd /app && npm test'", "test"),
        ("bash -lc 'cargo nextest run'", "test"),
        ("mise exec go@1.24 -- go test ./...", "test"),
        ("pnpm --filter web run test:unit", "test"),
        ("./gradlew :app:integrationTest", "test"),
        ("just test", "test"),
        ("pnpm -w test", "test"),
        ("pdm run test", "test"),
        ("cargo -q test", "test"),
        ('powershell -NoProfile -Command "npm test"', "test"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "test"),
        ("{ pytest; }", "test"),
        ("bundle exec rake", "test"),
        ("bash scripts/run_tests.sh", "test"),
        ("tox -e lint", "lint"),
        ("npx tsc --noEmit", "lint"),
        ("cargo fmt --all -- --check", "lint"),
        ("yarn type-check", "lint"),
        ("go test -c ./pay", "build"),
        ("python -m build", "build"),
        ("make", "build"),
        ("mvn clean package -DskipTests", "build"),
    ],
)
def test_a_plain_exit_code_decides_behind_any_wrapper(command, kind):
    assert results(command, "something", 0) == {kind: True}
    assert results(command, "something", 1) == {kind: False}
    assert results(command, "something", None) == {kind: None}


@pytest.mark.parametrize(
    "command",
    [
        "grep -rn pytest .",
        'git commit -m "go test ./... passes"',
        "cat Makefile",
        "cat > run.sh <<'EOF'\npytest\nEOF",
        "echo 'npm test'",
        "pytest --help",
        "pytest --collect-only -q",
        "pip install pytest",
        "npm install -D jest",
        "npm ci",
        "tsc -v",
        "tox list",
        "rake db:test:prepare",
        "uv add --dev ruff",
        "go install ./cmd/lint",
        "which golangci-lint",
        "test -f build",
        "make clean",
        "make -n test",
        "npm run test:watch",
        "ruff format .",
        "gofmt -l -w .",
        "bash -n test.sh",
        "./test-harness.sh cleanup",
    ],
)
def test_a_mention_is_no_check(command):
    assert checks_of(command, "", 0) == []


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        ("go test ./... | head -2", GO_OK, 0),
        ("go test ./... | grep ok", GO_OK, 0),
        ("go test ./... | grep -v FAIL", GO_OK, 0),
        ("go test ./... | grep FAIL", "", 0),
        ("go test ./... > log; head -2 log", GO_OK, 0),
        ("go test ./... | tail -99", "<persisted-output>\nPreview:\n" + GO_OK, 0),
        ("go test ./... | tail -99", GO_OK + "... [120 lines truncated] ...", 0),
        ("go test ./...", "Command running in background with ID: b1", 0),
        ("go test ./...", GO_OK + "Command timed out after 2m 0s", None),
        ("timeout 5 go test ./...", GO_OK, 124),
        ("go test ./... &", "", 0),
        ("go test -run Nope ./pay", "ok  \tshop/pay\t0.1s [no tests to run]", 0),
        ("npx jest | grep Tests:", "Tests:       2 passed, 2 total", 0),
        ("node --test | grep pass", "# pass 2", 0),
        ("npx playwright test | tail -1", "  2 passed (3.1s)", 0),
        ("make test | head -1", "2 passed in 0.1s", 0),
        ("dotnet test | tail -1", "Passed!  - Failed:     0, Passed:     3", 0),
        ("pytest a | tail -1; pytest b | tail -1", "1 passed in 1s\nSegmentation fault", 0),
        ("ruff check && mypy | tail", "All checks passed!\nKilled", 0),
        ("pytest | tail", "!!!!!! KeyboardInterrupt !!!!!!\n3 passed in 1.2s", 0),
        ("./gradlew test", "> Task :test NO-SOURCE\nBUILD SUCCESSFUL in 1s", 0),
        ("! pytest", "", 0),
        ("pytest -k nope", "4 deselected in 0.01s", 5),
        ("cargo test nope", "test result: ok. 0 passed; 0 failed; 4 filtered out", 0),
        ("pytest", "bash: pytest: command not found", 127),
        ("cd api && pytest", "bash: cd: api: No such file or directory", 1),
        ("./migrate && pytest", "no database", 1),
        ("test -f done || pytest", "", 0),
        ("for seed in 1 2; do pytest; done", "", 0),
        ("(pytest && echo fine) | tail -1", "Killed", 0),
        ("echo $(pytest)", "", 0),
        ("go build ./... 2>/dev/null | head", "", 0),
        ("go build ./... 2>&1 | head", "Killed", 0),
    ],
)
def test_unknown_stays_unknown(command, output, exit_code):
    assert list(results(command, output, exit_code).values()) == [None]


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        ("make fmt && make lint && make test", "", 0, {"test": True, "lint": True}),
        ("ruff check && pytest", "Found 1 error.", 1, {"lint": False}),
        ("eslint . && pytest", "1 failed in 0.1s", 1, {"test": False, "lint": True}),
        ("ruff check; pytest", "Found 1 error.\n2 passed in 1s", 0, {"test": True, "lint": False}),
        ("go build && go test | tail", "a.go:1:2: undefined: b", 1, {"build": False}),
        ("go build && go test | tail", GO_OK, 0, {"test": True, "build": True}),
        ("eslint . && jest", "crashed", 1, {"test": None, "lint": None}),
        ("pytest && git push", "2 passed in 1s\nrejected", 1, {"test": True}),
        ("pytest", "2 passed in 1s\nSegmentation fault", 139, {"test": False}),
        ("pytest a; pytest b", "1 failed in 1s\n2 passed in 1s", 0, {"test": False}),
        ('jest > log; echo "exit: $?"', "exit: 1", 0, {"test": False}),
        ('jest | tail -1; echo "exit: $?"', "exit: 0", 0, {"test": None}),
        ("make > log && echo good || echo bad", "good", 0, {"build": True}),
        ("make > log && echo good || echo bad", "bad", 0, {"build": False}),
        ("set -o pipefail; jest | tail -1", "", 1, {"test": False}),
        ("go test ./... | grep -E '^(ok|FAIL)'", GO_OK, 0, {"test": True}),
        ("go test ./... | head -50", GO_OK, 0, {"test": True}),
        ("gofmt -l .", "pay/pay.go", 0, {"lint": False}),
        ("gofmt -d .", "diff pay.go.orig pay.go", 0, {"lint": False}),
        ("ruff check && tsc --noEmit | head", "All checks passed!", 0, {"lint": True}),
        (
            "ruff check && tsc --noEmit | head",
            "All checks passed!\na.ts(1,1): error TS1: x",
            0,
            {"lint": False},
        ),
        (
            "ruff check && jest && mypy",
            "All checks passed!\nKilled",
            1,
            {"test": None, "lint": None},
        ),
        ("pytest && make deploy", "1 passed in 1s\nmake: *** [deploy] Error 1", 2, {"test": True}),
        ("set -e; pytest; echo done", "done", 0, {"test": True}),
        ("git commit -m wip && git log -3", "    PASS", 0, {}),
        ("gofmt -l .", "", 0, {"lint": True}),
        ("mvn package | tail", MAVEN_OK, 0, {"test": True, "build": True}),
        ("git commit -m wip", GO_OK + "[main 1a2b3c4] wip", 0, {"test": True}),
        ("git commit -m wip", GO_FAIL, 1, {"test": False}),
        ("git commit -m wip", "ruff......Passed\nmypy......Failed", 1, {"lint": False}),
    ],
)
def test_each_check_of_a_longer_command_gets_its_own_result(command, output, exit_code, expected):
    assert list(results(command, output, exit_code).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("command", "scope"),
    [
        ("pytest -q tests/test_pay.py::test_twice -k a/b --cov src", ["tests/test_pay.py"]),
        ("ruff check src tests", ["src", "tests"]),
        ("go test ./... -run TestPay/twice", []),
        ("go test ./pay/... ./cart", ["pay", "cart"]),
        ("go build -o bin/shop ./cmd/shop", ["cmd/shop"]),
        ("cd web && npm test -- src/cart.test.ts", ["web/src/cart.test.ts"]),
        ("cd web && npm test", ["web"]),
        ("cargo test -p pay twice", ["pay"]),
        ("rspec spec/pay_spec.rb:12", ["spec/pay_spec.rb"]),
        ("pytest a; pytest", []),
        ("pytest $FILES", []),
    ],
)
def test_the_scope_is_what_the_command_names(command, scope):
    assert [check.scope for check in checks_of(command, "", 0)] == [scope]


# Each output marks with » the lines that say why.
FAILURES = {
    "pytest": """Exit code 1
=========== FAILURES ===========
__________ test_total __________
    def test_total():
>       assert total() == 3
»E       assert 2 == 3
»test_pay.py:4: AssertionError
»FAILED test_pay.py::test_total - assert 2 == 3
1 failed, 1 passed in 0.02s""",
    "python": """Traceback (most recent call last):
  File "main.py", line 1, in <module>
    import pay
»  File "pay.py", line 2, in <module>
    from money import Cents
»ImportError: cannot import name 'Cents' (/venv/site-packages/money.py)""",
    "go": """=== RUN   TestCart
    cart_test.go:9: got a cart
Error: logged by a test that passed
--- PASS: TestCart (0.00s)
=== RUN   TestPay
    pay_test.go:3: opening the till
»    pay_test.go:4: got 2, want 3
»--- FAIL: TestPay (0.00s)
FAIL
FAIL\tshop/pay\t0.1s""",
    "cargo": """   Compiling shop v0.1.0
warning: unused variable: `b`
»error[E0308]: mismatched types
» --> src/lib.rs:1:20
  |
1 | let a: u8 = "x";
error: aborting due to 1 previous error""",
    "jest": """»  ● total
    expect(received).toBe(expected)
»    Expected: 3
»    Received: 2
»      at Object.toBe (pay.test.js:1:29)
      at run (node_modules/jest-circus/build/run.js:9:1)""",
    "eslint": """> eslint .
»/shop/pay.js
»  1:9  error  'b' is not defined  no-undef""",
    "maven": """[INFO] Building shop 1.0
[ERROR] COMPILATION ERROR :
»[ERROR] /shop/Pay.java:[3,9] cannot find symbol
[INFO] BUILD FAILURE
[ERROR] -> [Help 1]""",
    "shell": "Exit code 127\nstarting\n»sh: deploy: command not found",
    "no clue": "Exit code 3\n»nothing to do",
}


@pytest.mark.parametrize("program", FAILURES)
def test_error_lines_are_the_cause_and_its_place(program):
    output = FAILURES[program]
    marked = [line[1:].strip() for line in output.splitlines() if line.startswith("»")]

    assert error_lines(output.replace("»", "")).splitlines() == marked


def test_error_lines_are_few_and_short():
    lines = error_lines("".join(f"pay.go:{n}:1: {'wrong ' * n}\n" for n in range(1, 999)))

    assert lines.startswith("pay.go:1:1: wrong")
    assert len(lines.splitlines()) <= 8
    assert len(error_lines("".join(f"error: {n} {'long ' * 99}\n" for n in range(9)))) <= 800
