"""What the status page says of its own scope, and the names that head its sections."""

CONFIGURATION = """
    [tool.other]
    ignore = ["shop.tools"]  # Not ours.

    [tool.docwire.catalog]
    page = "docs/status.md"
    packages = ["shop"]
    ignore = [
      # Internal: import from `shop`,
      # not <here>.
      "shop.tills",
      # "shop.old",
      'shop.tools',
      "shop.pay.note",  # Only for # logs.

      "shop.pay.tip",
    ]
"""
TILLS = """
    def pay(tip=0, note="", fee=0):
        return fee

    class Till:
        @staticmethod
        def open(hour=9):
            return hour
"""


def test_the_page_gives_reasons_for_what_is_left_out_and_is_headed_by_public_names(sample):
    sample.configure(CONFIGURATION.replace("\n", "\r\n"))
    sample.write("shop/__init__.py", "from shop.tills import Till, pay\n")
    sample.write("shop/tills.py", TILLS)
    sample.write("shop/tools.py", "def mend(fast=False):\n    return fast\n")
    sample.contract("guide", "import shop\nassert shop.pay(fee=1) == 1")

    done = sample.docwire("update")

    assert done.code == 0, done.output
    _, _, _, area, left_out, _ = sample.read("docs/status.md").split("\n## ")
    assert area.startswith("shop\n")
    assert left_out.strip().split("\n\n")[2:] == [
        "**Internal: import from `shop`, not &#60;here&#62;.**",
        "`shop.tills`, `shop.tools`.",
        "Of what is defined there, these are measured: [`Till.open`](#tillopen), [`pay`](#pay).",
        "**Only for # logs.**",
        "`shop.pay.note`.",
        "**No reason is given.**",
        "`shop.pay.tip`.",
    ]


def test_a_packages_variables_have_a_section_of_their_own(sample):
    sample.configure('[tool.docwire.catalog]\npage = "docs/status.md"\npackages = ["shop"]\n')
    sample.write("shop/__init__.py", "import os\ndef home(): return os.getenv('SHOP_HOME')\n")
    sample.contract("guide", "import shop")

    done = sample.docwire("update")

    assert done.code == 0, done.output
    sections = [each for each in sample.read("docs/status.md").split("\n## ") if "### " in each]
    assert [each.partition("\n")[0] for each in sections] == ["Environment variables"]
    assert "`$SHOP_HOME`" in sections[0]
