# Lints JavaScript, and installs t/package.json for whatever depends on $(NODE_MODULES).

NPM_PREFIX   = $(BUILD)/npm
NODE_MODULES = $(NPM_PREFIX)/node_modules
JS_FILES     = $(sort $(call named,*.js) $(call named,*.mjs))

LINTERS += lint-js lint-js-types

# Debian packages npm apart, and that package would displace a nodejs that brings its own.
$(NODE_MODULES): t/package.json t/package-lock.json
	@command -v npm > /dev/null || auto/install-packages npm
	@mkdir -p $(NPM_PREFIX)
	cp $^ $(NPM_PREFIX)
	cd $(NPM_PREFIX) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error \
		|| { rm -rf node_modules; exit 1; }
	@touch $@

lint-js: $(NODE_MODULES)
	NODE_PATH=$(abspath $<) $</.bin/eslint --config t/eslint.config.js --max-warnings 0 $(JS_FILES)

lint-js-types: $(NODE_MODULES)
	$</.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2022 --lib es2022 \
		--module node16 --baseUrl $< --typeRoots $</@types --types node \
		$(filter src/guest/%,$(JS_FILES))
