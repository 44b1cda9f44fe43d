import random
import subprocess

import pytest

from thoughtgraph.capture.shell import files_of, written_texts
from thoughtgraph.capture.shell_syntax import simple_commands


def test_a_command_line_is_split_into_programs_with_their_folders_and_operators():
    line = "(cd web && CI=1 timeout 60 npm test -- 'a b' 2>&1) | tail -5 || echo no\nls &"
    assert [(c.words, c.cwd, c.operator) for c in simple_commands(line, "/p") if c.words] == [
        (["cd", "web"], "/p", "&&"),
        (["npm", "test", "--", "a b"], "/p/web", "|"),
        (["tail", "-5"], "/p", "||"),
        (["echo", "no"], "/p", ";"),
        (["ls"], "/p", "&"),
    ]


def test_a_here_document_belongs_to_its_command_and_holds_no_commands():
    line = 'git commit -m "$(cat <<\'EOF\'\nDon\'t "rm a" (yet\nEOF\n)" && git push'
    cat, commit, push = simple_commands(line)
    assert cat.here_document == 'Don\'t "rm a" (yet\n'
    assert (commit.words[:3], commit.literal) == (["git", "commit", "-m"], False)
    assert push.words == ["git", "push"]


@pytest.mark.parametrize(
    ("command", "read", "wrote"),
    [
        ("(cd web && npm test); echo done > notes.txt", "", "notes.txt"),
        ("(cd web && cat a) > log", "web/a", "log"),
        ("x=$(cd web; cat a); cat b", "web/a b", ""),
        ("cd web && cat a & cat b", "web/a b", ""),
        ("cd web | cat; cat b", "b", ""),
        ("{ cd web; cat a; }; cat b", "web/a web/b", ""),
        ("pushd web; cat a; popd; cat b", "web/a b", ""),
        ("bash -lc 'cd web; cat a'; cat b", "web/a b", ""),
        ("sort -o out in", "in", "out"),
        ("sort -uo out in; sort --output=two in", "in", "out two"),
        ("uniq in out", "in", "out"),
        ("curl -sSLo a.tgz https://x.example/a; wget -O b https://x.example/b", "", "a.tgz b"),
        ("perl -pi -e 's/a/b/' f; perl run.pl x", "", "f"),
        ("sed -i '' s/a/b/ f; sed -n 1,5p g", "g", "f"),
        ("touch -d yesterday f; truncate -s 0 g", "", "f g"),
        ("sudo -u app cat a 2> err", "a", "err"),
        ("diff <(sort a) b", "a b", ""),
        ("cat $(ls) a", "a", ""),
        ("[[ a > b ]] && (( 1 > 2 )); echo $((1 << 2))\ncat c", "c", ""),
        ("echo '<<EOF'\ncat a", "a", ""),
        ("cat > f <<END-OF-IT\nrm a\nEND-OF-IT\ncat b", "b", "f"),
        ("echo 'a > b' # > c", "", ""),
    ],
)
def test_the_files_of_a_command(command, read, wrote):
    expected = tuple([f"/p/{name}" for name in names.split()] for names in (read, wrote))
    assert files_of(command, "/p") == expected


@pytest.mark.parametrize(
    "command",
    [
        "cat > f <<'EOF'\n$HOME `x` \\n 'a\n  EOF\nEOF",
        "cat <<EOF >> f\ncosts \\$5, a\\nb \\\nc\nEOF\n",
        "cat <<-\\EOF >f\n\t$a\n\tEOF",
        'mkdir d && cd d && tee -a ../f g <<"EOF" > /dev/null\none\nEOF',
        "cat <<A > f; cat <<B > g\none\nA\ntwo\nB",
        "cat <<EOF | tee f\none\nEOF",
        "cat > f <<< 'one two'",
        "echo 'a  b' \"c \\\" $\" d > f; echo -n e >> f; echo -e 'a\\tb' > g",
        "echo one > g > f; echo two >> g",
        "printf 'a\\n100%%\\n' > f; printf '%s=%s\\n' a 1 b >> f",
    ],
)
def test_the_text_written_is_what_bash_writes(command, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    (folder / "f").write_text("old\n")
    files = {str(folder / "f"): "old\n"}
    subprocess.run(["bash", "-c", command], cwd=folder, check=True, capture_output=True)
    for path, text, appends in written_texts(command, str(folder)):
        files[path] = (files.get(path, "") if appends else "") + text
    assert files == {str(path): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "cat > f <<EOF\n$HOME\nEOF", "cat > f <<'EOF'\ncut short", 'echo "$(date)" > f',
        "echo * > f", "echo a > $f", "echo a 2> f", "echo 'a\\nb' > f", "printf '%05d' 1 > f",
        "cat a - > f <<EOF\nb\nEOF", "python - > f <<EOF\nprint(1)\nEOF", "echo a | sort | tee f",
    ],
)  # fmt: skip
def test_text_that_is_not_spelled_out_is_not_guessed(command):
    assert written_texts(command, "/p") == []


def test_any_text_can_be_read_as_a_command():
    pieces = [
        *"()<>'\"`$\\{}|&;#\n \r\xa0",
        "$(",
        "<<",
        "cat ",
        "sh -c ",
        "printf ",
        "%",
        "cd ",
        "a",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        command = "".join(chance.choices(pieces, k=12))
        assert all(c.words or c.redirects for c in simple_commands(command, "/p"))
        assert {w.path for w in written_texts(command, "/p")} <= set(files_of(command, "/p")[1])
    assert files_of("cat a;" + "$(" * 100_000, "/p") == (["/p/a"], [])
