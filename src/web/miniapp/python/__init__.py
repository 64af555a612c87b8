"""Python in the page: worker.js installs this folder in Pyodide as `_miniapp`.

The modules named `page*` are the browser's alone. The server's runner links to the others from
src/guest/python/_miniapp, so those keep to its habits and run on Python 3.9.
"""
