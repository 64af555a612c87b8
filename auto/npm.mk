# Installs t/package.json, for the suites and the linters that depend on $(NODE_MODULES).

NPM_PREFIX   = $(BUILD)/npm
NODE_MODULES = $(NPM_PREFIX)/node_modules

# Debian packages npm apart, and that package would displace a nodejs that brings its own.
$(NODE_MODULES): t/package.json t/package-lock.json
	@command -v npm > /dev/null || auto/install-packages npm
	@mkdir -p $(NPM_PREFIX)
	cp $^ $(NPM_PREFIX)
	cd $(NPM_PREFIX) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error \
		|| { rm -rf node_modules; exit 1; }
	@touch $@
