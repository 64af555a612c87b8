# Installs t/package.json and examples/package.json into the build folder, for the targets that
# depend on $(NODE_MODULES) and $(DEMO_MODULES).

NODE_MODULES = $(BUILD)/npm/node_modules
DEMO_MODULES = $(BUILD)/demo/node_modules

$(NODE_MODULES): t/package.json t/package-lock.json
$(DEMO_MODULES): examples/package.json examples/package-lock.json

$(NODE_MODULES) $(DEMO_MODULES): | npm
	@mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error \
		|| { rm -rf node_modules; exit 1; }
	@touch $@

# Debian packages npm apart, and that package would displace a nodejs that brings its own.
.PHONY: npm
npm:
	@command -v npm > /dev/null || auto/install-packages npm
