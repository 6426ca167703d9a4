# Lets cplt create user namespaces where AppArmor restricts them, as on
# Ubuntu 24.04. It confines nothing: cplt's own sandbox does that.

abi <abi/4.0>,
include <tunables/global>

profile cplt "/usr/bin/cplt" flags=(unconfined) {
  userns,

  include if exists <local/cplt>
}
