# Lints JavaScript.

JS_FILES = $(sort $(call named,*.js) $(call named,*.mjs))

LINTERS += lint-js lint-js-types

lint-js: $(NODE_MODULES)
	NODE_PATH=$(abspath $<) $</.bin/eslint --config t/eslint.config.js --max-warnings 0 $(JS_FILES)

lint-js-types: $(NODE_MODULES)
	$</.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2022 --lib es2022 \
		--module node16 --baseUrl $< --typeRoots $</@types --types node \
		$(filter src/guest/%,$(JS_FILES))
