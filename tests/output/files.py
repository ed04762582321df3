"""Small outputs, written as a command would write them."""

from small_corpus import contents

from kaldi_stab.output import MANIFEST, output_file, output_folder


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(out, files, inputs=(), command="convert"):
    with output_folder(command, out, inputs) as stage:
        put(stage, files)


def write_file(out, text, inputs=()):
    with output_file("convert", out, inputs) as stage:
        stage.write_text(text)


def visible(out):
    """What an output holds, less our own hidden files."""
    hidden = MANIFEST.removesuffix("json")
    return {name: text.decode() for name, text in contents(out).items() if hidden not in name}
