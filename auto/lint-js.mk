# Lints JavaScript.

JS_FILES  = $(sort $(call named,*.js) $(call named,*.mjs))
WEB_FILES = $(filter src/web/% examples/%,$(JS_FILES))

LINTERS += lint-js lint-js-types lint-web-types

lint-js: $(NODE_MODULES)
	NODE_PATH=$(abspath $<) $</.bin/eslint --config t/eslint.config.js --max-warnings 0 $(JS_FILES)

lint-js-types: $(NODE_MODULES)
	$</.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2022 --lib es2022 \
		--module node16 --baseUrl $< --typeRoots $</@types --types node \
		$(filter src/guest/%,$(JS_FILES))

# Pages import by URL, and only a file can tell tsc where those lead.
lint-web-types: $(NODE_MODULES) $(DEMO_MODULES)
	@mkdir -p $(BUILD)/lint
	sed 's|@TOP@|$(CURDIR)|g; s|@MODULES@|$(abspath $(DEMO_MODULES))|g; s|@FILES@|$(WEB_LIST)|' \
		t/tsconfig.json.in > $(BUILD)/lint/tsconfig.json
	$</.bin/tsc --project $(BUILD)/lint/tsconfig.json

comma   := ,
WEB_LIST = $(subst " ","$(comma)",$(WEB_FILES:%="$(CURDIR)/%"))
