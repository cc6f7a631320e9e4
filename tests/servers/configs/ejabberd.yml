# Debian's choices for signing in and for rooms, on loopback only and without federation.
hosts: [localhost]
loglevel: warning
certfiles: ["@DIR@/server.crt", "@DIR@/server.key"]
acme: {auto: false}
listen:
  - {port: @PORT@, ip: 127.0.0.1, module: ejabberd_c2s, starttls_required: true}
  - {port: @TLS_PORT@, ip: 127.0.0.1, module: ejabberd_c2s, tls: true}
s2s_access: none
disable_sasl_mechanisms: [digest-md5, X-OAUTH2]
auth_password_format: scram
registration_timeout: infinity
modules:
  mod_disco: {}
  mod_fail2ban: {}
  mod_muc: {hosts: [rooms.localhost]}
  mod_ping: {}
  mod_register: {}
  mod_roster: {}
  mod_stream_mgmt: {resend_on_timeout: if_offline}
