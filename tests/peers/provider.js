// An OpenID provider. Its people are in a file, which is read at each login.
import { readFileSync } from "node:fs";
import Provider from "oidc-provider";

const [port, peopleFile, redirect] = process.argv.slice(2);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "cinenode",
      client_secret: "the secret",
      redirect_uris: [redirect],
      grant_types: ["authorization_code", "client_credentials"],
    },
  ],
  pkce: { required: () => true },
  claims: { profile: ["name", "preferred_username", "groups"] },
  features: { clientCredentials: { enabled: true }, introspection: { enabled: true } },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, ...JSON.parse(readFileSync(peopleFile, "utf8"))[sub] }),
  }),
});
provider.listen(Number(port), "127.0.0.1");
