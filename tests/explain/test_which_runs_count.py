"""A test run counts for an edit only if it ran tests, with the edit in place, near the file."""

from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.product import ask

CODE = "total = order.amount - order.discount_amount\n"
GREEN, RED = "=== 3 passed in 0.1s ===", "=== 1 failed, 2 passed in 0.1s ==="
GO = "ok  \texample.com/shop\t0.1s\nok  \texample.com/shop/pay\t0.1s\n"
CARGO = "running 3 tests\ntest result: ok. 3 passed; 0 failed; 0 ignored\n"
PASSED, FAILED = "tests passed", "the last tests before the commit failed"
UNTESTED = "the session ran no test of it between this edit and the commit"
NARROWER = "a run failed, and only a run of other or fewer tests passed later"
PICKED, UNKNOWN = "only tests picked by name passed", "tests ran, with no known result"


def verdict(path, *runs, folder="", is_new=False):
    """What `why HEAD` says of an edit that these runs follow. They start in `folder`."""
    clone = Clone(Path.cwd(), Clock())
    clone.commit({"README.md": "# Shop\n"} | ({} if is_new else {path: "total = 0\n"}))
    agent = Session("s", clone.root, clone.clock, clone).asked("Subtract the discount")
    agent.wrote(path, CODE) if is_new else agent.edited(path, "total = 0\n", CODE)
    agent.folder = str(clone.root / folder)
    for command, output in runs:
        agent.ran(command.replace("ROOT", clone.root.as_posix()), output)
    clone.commit()
    agent.imported()
    sections = {each["title"]: each["facts"] for each in ask("why", "HEAD")["sections"]}
    (fact,) = sections["Tested after the last edit"]
    return fact["text"].removeprefix(f"{path}:1: ").partition(" (")[0]


@pytest.mark.parametrize(
    ("runs", "said"),
    [
        ([("pytest | tail", RED), ("git stash && pytest; git stash pop", GREEN)], FAILED),
        ([("pytest", GREEN), ("git stash -u", ""), ("pytest | tail", RED)], PASSED),
        ([("git stash push -m 'try it' pay.py", ""), ("pytest", GREEN)], UNTESTED),
        ([("git stash", ""), ("git stash pop && pytest", GREEN)], PASSED),
        ([("git stash list", ""), ("pytest", GREEN)], PASSED),
        ([("git stash push -- notes.txt", ""), ("pytest", GREEN)], PASSED),
        ([("git commit -am Mend", ""), ("git stash", ""), ("pytest", GREEN)], PASSED),
    ],
)
def test_a_run_does_not_count_while_the_edit_is_stashed(runs, said):
    assert verdict("pay.py", *runs) == said


@pytest.mark.parametrize(("stash", "said"), [("git stash", PASSED), ("git stash -u", UNTESTED)])
def test_a_new_file_is_stashed_only_on_request(stash, said):
    assert verdict("pay.py", (stash, ""), ("pytest", GREEN), is_new=True) == said


@pytest.mark.parametrize(
    ("failed", "passed", "said"),
    [
        ("pytest", "pytest tests/integration", NARROWER),
        ("pytest tests/unit", "pytest tests/integration", NARROWER),
        ("pytest tests/unit", "pytest", PASSED),
        ("make test", "pytest tests", PASSED),
    ],
)
def test_a_pass_of_other_tests_does_not_hide_a_failure(failed, passed, said):
    assert verdict("pay.py", (f"{failed} | tail", RED), (passed, GREEN)) == said


@pytest.mark.parametrize(
    ("folder", "command", "said"),
    [
        ("mail", "pytest", UNTESTED),
        ("mail", "pytest tests", UNTESTED),
        ("", "cd mail && pytest tests/", UNTESTED),
        ("", "pytest ROOT/mail/tests", UNTESTED),
        ("", "cd ../other-shop && pytest tests", UNTESTED),
        ("billing", "pytest", PASSED),
        ("billing/tests/unit", "pytest", PASSED),
        ("billing/build/debug", "ctest", PASSED),
        ("billing/src/parser", "npm test", PASSED),
        ("mail", "pnpm -r test", PASSED),
        ("docker", "docker compose exec web pytest", PASSED),
        ("", "pytest billing/tests.py", PASSED),
        ("", "pnpm --filter @shop/billing test", PASSED),
        ("", "python manage.py test --settings config.settings.test", PASSED),
        ("billing/tests", "pytest", PASSED),
        ("", "pytest billing/tests/unit", PASSED),
        ("", "pytest tests/test_pay.py", PASSED),
        ("mail", "cd .. && pytest", PASSED),
        ("mail", "cd ROOT && pytest", PASSED),
        ("mail", 'cd "$TOP" && pytest', PASSED),
        ("mail", "mise run test", PASSED),
        ("", "docker exec shop pytest /container/tests", PASSED),
    ],
)
def test_a_run_counts_only_for_the_part_of_the_project_that_it_ran_in(folder, command, said):
    assert verdict("billing/pay.py", (command, GREEN), folder=folder) == said


@pytest.mark.parametrize(
    ("path", "command", "said"),
    [
        ("e2e/pay_test.go", "go test ./...", UNTESTED),
        ("e2e_test/helpers.go", "make test", UNTESTED),
        ("pay/pay_test.go", "go test ./...", PASSED),
        ("main_test.go", "go test ./...", PASSED),
        ("tax/tax.go", "make test", PASSED),
        ("e2e/pay_test.go", "go test ./... | tail -2", PASSED),
    ],
)
def test_a_go_test_is_not_covered_by_a_run_that_left_its_package_out(path, command, said):
    assert verdict(path, (command, GO)) == said


@pytest.mark.parametrize(
    ("path", "command", "output", "said"),
    [
        ("pay.py", "pytest tests/test_pay.py::test_other", GREEN, PICKED),
        ("pay.py", "pytest --lf", GREEN, PICKED),
        ("pay.ts", "npx jest -t 'parses dates'", "Tests: 1 passed, 1 total", PICKED),
        ("pay.ts", "docker exec -t shop npx jest", "Tests: 1 passed, 1 total", PASSED),
        ("pay.rb", "rspec spec/pay_spec.rb:12", "1 example, 0 failures", PICKED),
        ("pay.rs", "cargo test --lib parse_date", CARGO, PICKED),
        ("pay.rs", "cargo test --features full -- --nocapture 2>&1", CARGO, PASSED),
        ("pay.rs", "timeout 60 cargo test | tail", CARGO, PASSED),
        ("pay.rs", "timeout 60 cargo test | tail", CARGO + "running 2 tests\ntest a ...", UNKNOWN),
        ("Pay.java", "./gradlew check", "BUILD SUCCESSFUL in 3s", PASSED),
        ("Pay.java", "./gradlew build", "BUILD SUCCESSFUL in 3s", PASSED),
        ("Pay.java", "mvn -q verify -s .mvn/settings.xml", "", PASSED),
        ("Shop/Pay.cs", "dotnet test tests/Shop.Tests/Shop.Tests.csproj", "", PASSED),
        ("Pay.java", "./gradlew check -x test", "BUILD SUCCESSFUL in 3s", UNTESTED),
        ("Pay.java", "./gradlew build --exclude-task test", "BUILD SUCCESSFUL in 3s", UNTESTED),
        ("Pay.java", "./gradlew testClasses", "BUILD SUCCESSFUL in 3s", UNTESTED),
        ("Pay.java", "mvn -q test -DskipTests", "", UNTESTED),
        ("Pay.java", "mvn -q test -DskipTests=false", "", PASSED),
    ],
)
def test_a_run_of_a_few_tests_or_none_is_not_shown_as_a_pass(path, command, output, said):
    assert verdict(path, (command, output)) == said
