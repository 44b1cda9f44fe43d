"""What Obsidian takes for a link, a tag, an alias or a title, the vault does too."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ask, write
from tests.support.vaults import Vault
from thoughtgraph.vault.format.links import links_and_tags

LINKS = [
    "[[Shed/Plan (v2)]]",
    "[[plan (V2).md#Costs|the plan]]",
    "![[Plan (v2)]]",
    "[p](Plan%20(v2).md)",
    "[p](Garden/Shed/Plan%20(v2).md 'title')",
    "[p](</Garden/Shed/Plan (v2).md>)",
    "[p](../Garden/Shed/Plan%20(v2))",
    "[p](Plan%20(v2).markdown)",
    "[p][r]\n\n[r]: Plan%20(v2).md",
    "[a\nb](Plan%20(v2).md)",
    "| a |\n|---|\n| [[Plan (v2)\\|p]] |",
    "> [!note]\n> - a\n>     - [[Plan (v2)]]",
    "Text[^1] and[^2]\n\n[^1]: [[Plan (v2)]]\n\n[^2]: Smith",
    '---\nup: "[[Plan (v2)]]"\n---\n',
    '---\nrelated:\n  - "[[The shed]]"\n---\n',
]
NO_LINKS = [
    "`[[Gone]]` \\[\\[Gone]] <!-- [[Gone]] -->",
    "- a\n\n  ```\n  [[Gone]]\n  ```\n\nText\n\n    [[Gone]]",
    "[a](https://a.example/x.md) [b](mailto:a@a.example) [ ] [x] [undefined]",
    "## Costs\n\n[[#Costs]] [c](#costs) [[#^block]]",
    "[[quote.pdf]] ![[files/quote.pdf]] ![q](../files/quote.pdf) [[layout.canvas]]",
]


def imported(notes):
    for path, text in notes.items():
        write(f"notes/{path}", text)
    return ask("vault", "import", "notes", "--agent", "bot")


def tagged(tag):
    return sorted(each["title"] for each in ask("vault", "list", "--tag", tag))


def test_every_form_of_link_leads_to_its_note_and_nothing_else_is_a_link():
    imported(
        {f"Journal/{number}.md": text for number, text in enumerate(LINKS + NO_LINKS)}
        | {"Garden/Shed/Plan (v2).markdown": "---\nAliases: The shed\n---\n"}
        | {"files/quote.pdf": "pdf", "layout.canvas": "{}"}
    )
    plan = ask("vault", "show", "Plan (v2)")["id"]
    found = Vault()("connections", id=plan, direction="backlinks", limit=100)["connections"]
    assert sorted(int(each["record"]["title"]) for each in found) == list(range(len(LINKS)))
    assert ask("vault", "check")["findings"] == []


def test_a_link_that_leads_nowhere_is_a_finding_at_its_line_until_its_file_comes():
    body = "one\n[a][r]\n[[#Nowhere]]\n\n| h |\n|---|\n| ![[gone.png]] |\n\n[r]: gone.md\n"
    root = imported({"a.md": body})["path"]
    top = ask("vault", "show", "a")["metadata"]
    findings = ask("vault", "check")["findings"]
    assert [each["line"] - (len(top) + 3) for each in findings] == [2, 3, 7]
    write(f"{root}/pictures/gone.png", "png")
    assert len(ask("vault", "check")["findings"]) == 2


def test_a_file_name_wins_over_another_notes_title_and_the_end_of_a_path_tells_two_apart():
    imported(
        {
            "a/Seeds.md": "x",
            "b/Other.md": "# Seeds",
            "Shed/Plan.md": "x",
            "Pond/Plan.md": "x",
            "c/Day.md": "[[Seeds]] [[Pond/Plan]] [[Plan]]",
        }
    )
    found = Vault()("connections", id=ask("vault", "show", "Day")["id"], direction="links")
    assert [each["record"]["path"] for each in found["connections"]] == [
        "a/Seeds.md",
        "Pond/Plan.md",
    ]
    assert Vault().codes() == ["ambiguous-link"]


def test_tags_are_found_anywhere_in_any_case_and_cover_their_subtags():
    imported(
        {
            "1.md": "---\ntags: [Garden, 007]\n---\n",
            "2.md": "Sow in March. #garden, then rest.",
            "3.md": "- [ ] dig **#GARDEN/peas**",
            "4.md": "---\ntags: shed garden\n---\n#庭。 #y1984",
            "no.md": "`#garden` a#garden \\#garden [#garden](https://a.example/#garden)\n\n"
            "## garden\n\n#gardening #007\n\n```\n#garden\n```",
        }
    )
    assert tagged("garden") == tagged("#Garden") == ["1", "2", "3", "4"]
    assert [tagged(tag) for tag in ("garden/peas", "007", "庭", "y1984")] == [
        ["3"], ["1"], ["4"], ["4"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: 1.10\n---\n", "1.10"),
        ("---\ntitle: Rule: never guess\n---\n", "Rule: never guess"),
        ("![logo](x.png)\n\n<!-- c -->\n# Real *title* #\n", "Real title"),
        ("Underlined\r\n==========\r\n", "Underlined"),
        ("```\n# a comment\n```\n## A section\n# Appendix", "n"),
        ("---\nname: Sam\n---\n", "n"),
    ],
)
def test_the_title_is_the_stated_one_or_the_first_heading(text, title):
    assert imported({"n.md": text})["warnings"] == []
    assert [each["title"] for each in ask("vault", "list")] == [title]


PIECES = [
    "[[a]]",
    "[[b|c]]",
    "[",
    "]",
    "!",
    "\n",
    "\n\n",
    " ",
    "- ",
    "> ",
    "# ",
    "*",
    "|",
    "x",
    "=",
]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_a_plain_note_has_the_same_links_as_one_that_must_be_parsed(body):
    assert links_and_tags(body, 1) == links_and_tags(body + "\n\n`code`", 1)
