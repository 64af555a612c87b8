# Tests the package on Debian's own kernel, with systemd and cgroup v2, in QEMU.

VM        = $(BUILD)/vm
VM_SUITES = $(patsubst %,t/%.t,vm/nginx vm/service \
	jail/limits jail/layers jail/isolation tools/exec jail/mounts operating/helper-lifecycle \
	sessions/lifecycle surfaces/exec-cases vm/removal)

# Seconds after which a guest that has not finished is ended.
VM_TIMEOUT ?= 3600

.PHONY: test-vm vm-packages
test-vm: $(if $(VM_DEB),,deb) $(VM)/image/disk | vm-packages $(TEST_NGINX)
	@VM_TIMEOUT=$(VM_TIMEOUT) t/vm/boot $(VM) $(or $(VM_DEB),$(DEB)) $(TEST_NGINX) \
		$(or $(T),$(VM_SUITES))

$(VM)/image/disk: t/vm/make-image | vm-packages
	@mkdir -p $(VM)
	t/vm/make-image $(@D)

vm-packages:
	@auto/install-packages vm
