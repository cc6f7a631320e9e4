// npm's oidc-provider with its default settings, and a login page that loads nothing from outside.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { createRequire } from "node:module";

const { modules, port, keys, client, people } = JSON.parse(process.argv[2]);
const { default: Provider } = await import(createRequire(`${modules}/`).resolve("oidc-provider"));

const provider = new Provider(`https://127.0.0.1:${port}`, {
  clients: [client],
  claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  renderError: (context, error) => (context.body = JSON.stringify(error)),
});

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = new URL(request.url, provider.issuer).searchParams.get("who");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    return response.end(`<form><input name="who" aria-label="Who"><button>Sign in</button></form>`);
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const answer = provider.callback();
const tls = { cert: readFileSync(`${keys}/server.crt`), key: readFileSync(`${keys}/server.key`) };
createServer(tls, (request, response) =>
  (request.url.startsWith("/interaction/") ? interact : answer)(request, response),
).listen(port, "127.0.0.1");
