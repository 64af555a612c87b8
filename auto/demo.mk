# Runs the demo. $(DEMO_VENDOR) is what its pages need from npm, laid out as it is served.

PORT ?= 8080

DEMO_WWW    = $(BUILD)/demo/www
DEMO_VENDOR = $(DEMO_WWW)/vendor/codemirror.js $(DEMO_WWW)/pyodide

.PHONY: demo demo-vendor
demo: packages
	@$(MAKE) -s $(PARALLEL) all demo-vendor
	@exec auto/with-scratch auto/demo $(BUILD) $(PORT)

demo-vendor: $(DEMO_VENDOR)

$(DEMO_WWW)/vendor/codemirror.js: examples/codemirror.js $(DEMO_MODULES)
	NODE_PATH=$(abspath $(DEMO_MODULES)) $(DEMO_MODULES)/.bin/esbuild $< --bundle --minify \
		--format=esm --log-level=warning --outfile=$@

$(DEMO_WWW)/pyodide: $(DEMO_MODULES)
	rm -rf $@ && mkdir -p $@
	cp $(addprefix $</pyodide/,pyodide.mjs pyodide.asm.* pyodide-lock.json python_stdlib.zip) $@
