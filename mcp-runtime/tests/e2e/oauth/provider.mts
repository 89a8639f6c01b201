// An OAuth provider on a free port, which gives access tokens for client credentials. They are opaque
// for a resource at /opaque, and JWTs for any other.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

const secret = process.env.CLIENT_SECRET ?? assert.fail("CLIENT_SECRET is not set");
const granted: Record<string, string> = { reports: "crm:read", billing: "crm:read crm:write", crm: "" };

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  clients: Object.keys(granted).map((id) => ({
    client_id: id,
    client_secret: secret,
    grant_types: ["client_credentials"],
    response_types: [],
    redirect_uris: [],
  })),
  ttl: { ClientCredentials: 600 },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_context: unknown, client: { clientId: string }) => client.clientId === "crm" },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context: unknown, resource: string, client: { clientId: string }) => ({
        audience: resource,
        scope: granted[client.clientId],
        accessTokenFormat: resource.includes("/opaque") ? "opaque" : "jwt",
      }),
    },
  },
});
server.on("request", provider.callback());
console.log(`issuer: ${issuer} (oidc-provider)`);
