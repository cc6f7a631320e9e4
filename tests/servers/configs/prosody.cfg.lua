-- Loopback only, no federation.
run_as_root = true
pidfile = "@DIR@/prosody.pid"
data_path = "@DIR@/data"
certificates = "@DIR@"
log = { info = "@DIR@/prosody.log" }
interfaces = { "127.0.0.1" }
c2s_ports = { @PORT@ }
c2s_direct_tls_ports = { @TLS_PORT@ }
s2s_ports = {}
http_ports = {}
https_ports = {}
network_settings = { nagle = false }
modules_enabled = { "disco", "roster", "saslauth", "tls", "ping", "smacks", "register_ibr" }
modules_disabled = { "s2s", "s2s_auth_certs", "offline", @DISABLED@ }
allow_registration = true
authentication = "internal_hashed"
default_iteration_count = 4096
c2s_require_encryption = @ENCRYPTED@
allow_unencrypted_plain_auth = not @ENCRYPTED@
ssl = { certificate = "@DIR@/server.crt", key = "@DIR@/server.key" }
c2s_direct_tls_ssl = { certificate = "@DIR@/server.crt", key = "@DIR@/server.key" }

VirtualHost "localhost"

-- Rooms and their history outlive the server.
Component "rooms.localhost" "muc"
	modules_enabled = { "muc_mam" }
	muc_room_default_persistent = true
	muc_room_locking = false

-- As Prosody comes: a new room is locked until its owner configures it, and has no archive.
Component "locking.localhost" "muc"
