# Builds objs/libexec, the helper's folder, along with the module.

miniapp_objs=$(cd "$NGX_OBJS" && pwd)

cat << END >> "$NGX_MAKEFILE"

modules:	miniapp_libexec

.PHONY:	miniapp_libexec
miniapp_libexec:
	\$(MAKE) -C $ngx_addon_dir -f auto/libexec.mk BUILD=$miniapp_objs libexec

END
