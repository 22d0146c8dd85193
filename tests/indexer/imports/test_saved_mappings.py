from click.testing import CliRunner

from indexer.cli import main
from search.catalogue.tables import Colourway, Variant


def test_ignored_column_is_saved_only_if_file_had_it(harness, load_column):
    overrides = {"id": "Nr", "color": "", "size": ""}
    harness.import_feed("products", "Nr,title,image_link,color\nA,Tee,,#3\n", columns=overrides)
    harness.import_feed("products", "Nr,title,image_link,color,size\nA,Tee,,#3,M\n")
    assert (load_column(Colourway.name), load_column(Variant.size)) == ([""], ["M"])


def test_command_reuses_column_mapping_and_requires_confirmation_for_mass_withdrawal(harness):
    def run_import(*arguments):
        return CliRunner().invoke(main, ["import", "stores", *arguments, "--retailer", "Acme"], env=harness.environment)

    def write_stores(store_count):
        lines = ["Nr;Filiale;lat;lon", *(f"{index};Store;60.17;24.94" for index in range(store_count))]
        return str(harness.write_file(f"{store_count}.csv", "\n".join(lines)))

    long_list = write_stores(12)
    short_list = write_stores(2)
    assert "--column NAME=HEADER" in run_import(long_list).output
    assert "'shop' isn't the name" in run_import(long_list, "--column", "shop=Nr").output
    assert "12 added" in run_import(long_list, "--column", "store_code=Nr", "--column", "name=Filiale").output
    assert "no column Tel to take phone from" in run_import(long_list, "--column", "phone=Tel").output
    unconfirmed = run_import(short_list, "--full")
    assert unconfirmed.exit_code == 1
    assert "would withdraw 10 of the 12" in unconfirmed.output
    assert "10 withdrawn" in run_import(short_list, "--full", "--yes").output
