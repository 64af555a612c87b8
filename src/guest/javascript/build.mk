libexec: $(patsubst src/%,$(LIBEXEC)/%,$(wildcard src/guest/javascript/*.js)) \
	$(LIBEXEC)/guest/javascript/isolate.node

$(LIBEXEC)/guest/javascript/isolate.node: $(call objects,src/guest/javascript/isolate.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -shared -pthread -o $@ $^
