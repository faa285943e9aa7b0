// A FHIR R4 server, in memory. It refuses a transaction that either of two validators objects to.
// Given an OAuth server, it asks that about each token.
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import * as medplum from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository } from "@medplum/fhir-router";
import { Fhir } from "fhir";

const [port, introspection] = process.argv.slice(2);
medplum.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-types.json"));
medplum.indexStructureDefinitionBundle(readJson("fhir/r4/profiles-resources.json"));
medplum.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const [router, repository, second] = [new FhirRouter(), new MemoryRepository(), new Fhir()];

function validate(resource) {
  medplum.validateResource(resource);
  const { messages } = second.validate(resource, { errorOnUnexpected: true });
  const errors = messages.filter(({ severity }) => severity === "error" || severity === "fatal");
  if (errors.length) throw new Error(JSON.stringify(errors));
}

async function isAllowed({ headers }) {
  const token = headers.authorization?.replace("Bearer ", "") ?? "none";
  const authorization = `Basic ${btoa("cinenode:the+secret")}`;
  const options = { method: "POST", body: new URLSearchParams({ token }), headers: { authorization } };
  return (await json((await fetch(introspection, options)).body)).active;
}

async function answer(request) {
  const sent = await text(request);
  if (introspection && !(await isAllowed(request))) return [medplum.unauthorized];
  const body = sent ? JSON.parse(sent) : undefined;
  if (body) for (const resource of [body, ...(body.entry ?? []).map((entry) => entry.resource)]) validate(resource);
  const { method, url } = request;
  const asked = { method, url, body, pathname: "", params: {}, query: {}, config: { transactions: true } };
  return router.handleRequest(asked, repository);
}

createServer(async (request, response) => {
  const [outcome, resource] = await answer(request).catch((error) => [medplum.normalizeOperationOutcome(error)]);
  response.writeHead(medplum.getStatus(outcome), { "Content-Type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
}).listen(Number(port), "127.0.0.1");
