"""Sphinx's settings. `tox -e docs` builds the manual into docs/_build."""

import inspect

from pygments.lexers import TextLexer
from sphinx.ext.napoleon import NumpyDocstring
from sphinx.util.docutils import SphinxDirective

import mmkit

project = "mmkit"
release = mmkit.__version__
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
smartquotes = False  # it would turn --option into a dash

# Docstrings and help put code between single backticks, as Markdown does.
default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False


class BuiltIns(SphinxDirective):
    """`.. built-ins:: KIND` lists mmkit's own plugins of one kind, from their docstrings."""

    required_arguments = 1

    def run(self):
        (kind,) = self.arguments
        lines = []
        for entry in mmkit.Registry().plugins:
            if entry.built_in and entry.plugin.kind == kind:
                lines += described(entry)
        return self.parse_text_to_nodes("\n".join(lines))


def described(entry):
    options = entry.needs + [f"{name}={value!r}" for name, value in entry.defaults.items()]
    docstring = NumpyDocstring(inspect.getdoc(entry.plugin.function))
    heading = f"{entry.plugin.name}({', '.join(options)})" if options else entry.plugin.name
    return [f".. describe:: {heading}", "", *(f"   {line}" for line in docstring.lines()), ""]


def setup(app):
    app.add_directive("built-ins", BuiltIns)
    app.add_lexer("csv", TextLexer)
