# lintr, with the settings in src/guest/r/.lintr.

LINTERS += lint-r

lint-r:
	LANG=C.UTF-8 Rscript -e 'lints <- lintr::lint_dir("src/guest/r")' \
		-e 'print(lints); quit(status = length(lints) > 0)'
