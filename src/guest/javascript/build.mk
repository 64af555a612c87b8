# The parser of Debian's node-acorn, or dist/acorn.js of any release from 8.8 on.
ACORN ?= /usr/share/nodejs/acorn/dist/acorn.js

libexec: $(patsubst src/%,$(LIBEXEC)/%,$(wildcard src/guest/javascript/*.js)) \
	$(LIBEXEC)/guest/javascript/isolate.node $(LIBEXEC)/guest/javascript/acorn.js

$(LIBEXEC)/guest/javascript/acorn.js: $(ACORN)
	install -D -m 644 $< $@

$(ACORN):
	@echo '$@ is missing: install node-acorn, or set ACORN to the path of acorn.js' >&2; exit 1

$(LIBEXEC)/guest/javascript/isolate.node: \
		$(call objects,src/guest/javascript/isolate.c src/guest/stack.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -shared -pthread -o $@ $^
