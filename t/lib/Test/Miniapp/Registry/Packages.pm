package Test::Miniapp::Registry::Packages;

# What every test registry has. A package is {name, version, files => {path => bytes}}. In Python it
# may have `requires`, a `command`, or be an `sdist`; in JavaScript the rest goes in package.json.
#
# In both languages:
#     tiny 1.0.0, 2.0.0   has `version`
#     chain-top           needs chain-middle, which needs chain-end; its `chain` is "top middle end"
#     needs-old           needs tiny 1, so it conflicts with tiny 2
#     greeter             has the command `greet`, which prints "hello"
#     broken              its install script prints "no luck" and fails

use v5.30;
use warnings;

sub module {
    my ($name, $version, $source, %more) = @_;
    return { name => $name, version => $version, files => { ($name =~ tr/-/_/r) . '.py' => $source }, %more };
}

sub sdist {
    my ($name, %files) = @_;
    return { name => $name, version => '1.0.0', sdist => 1, files => \%files };
}

sub node_module {
    my ($name, $version, $source, %more) = @_;
    return { name => $name, version => $version, files => { 'index.js' => $source }, %more };
}

my $EXTENSION = <<'C';
#include <Python.h>

static PyObject *answer(PyObject *self, PyObject *none) { return PyLong_FromLong(42); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "compiled", NULL, -1, methods};
PyMODINIT_FUNC PyInit_compiled(void) { return PyModule_Create(&module); }
C

sub python {
    return (
        (map { module('tiny', $_, "version = '$_'\n") } qw(1.0.0 2.0.0)),
        module('chain-end', '1.0.0', "chain = 'end'\n"),
        module(
            'chain-middle', '1.0.0', "import chain_end\nchain = 'middle ' + chain_end.chain\n",
            requires => ['chain-end']
        ),
        module(
            'chain-top', '1.0.0', "import chain_middle\nchain = 'top ' + chain_middle.chain\n",
            requires => ['chain-middle>=1']
        ),
        module('needs-old', '1.0.0', '', requires => ['tiny<2']),
        module('greeter', '1.0.0', "def main():\n    print('hello')\n", command => 'greet = greeter:main'),
        sdist('broken', 'setup.py' => "raise SystemExit('no luck')\n"),

        # compiled.answer() is 42. It asks for setuptools, which this registry lacks.
        sdist(
            'compiled',
            'compiled.c'     => $EXTENSION,
            'pyproject.toml' =>
                "[build-system]\nrequires = ['setuptools', 'wheel']\nbuild-backend = 'setuptools.build_meta'\n",
            'setup.py' => "from setuptools import Extension, setup\n"
                . "setup(name='compiled', version='1.0.0', ext_modules=[Extension('compiled', ['compiled.c'])])\n",
        ),
    );
}

sub javascript {
    return (
        (map { node_module('tiny', $_, "exports.version = '$_';\n") } qw(1.0.0 2.0.0)),
        node_module('chain-end', '1.0.0', "exports.chain = 'end';\n"),
        node_module(
            'chain-middle', '1.0.0', "exports.chain = 'middle ' + require('chain-end').chain;\n",
            dependencies => { 'chain-end' => '*' }
        ),
        node_module(
            'chain-top', '1.0.0', "exports.chain = 'top ' + require('chain-middle').chain;\n",
            dependencies => { 'chain-middle' => '^1' }
        ),
        node_module('needs-old', '1.0.0', '', peerDependencies => { tiny => '^1' }),
        node_module(
            'greeter', '1.0.0', "#!/usr/bin/env node\nconsole.log('hello');\n",
            bin => { greet => 'index.js' }
        ),
        node_module('broken', '1.0.0', '', scripts => { install => 'echo no luck; exit 1' }),

        # Only import can load it.
        node_module(
            '@scope/modern', '1.0.0', "export const kind = 'module';\n",
            type    => 'module',
            exports => { import => './index.js' }
        ),
    );
}

1;
