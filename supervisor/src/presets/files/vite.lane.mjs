// The project's own Vite config, with each proxy to local port PROXY_FROM sent to PROXY_TO instead.
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const { PROXY_FROM, PROXY_TO } = process.env;
const fixed = new RegExp(`//(localhost|127\\.0\\.0\\.1):${PROXY_FROM}\\b`);
const move = (target) => (typeof target === "string" ? target.replace(fixed, `//127.0.0.1:${PROXY_TO}`) : target);

export default async (env) => {
  const require = createRequire(join(process.cwd(), "package.json"));
  const vite = await import(pathToFileURL(require.resolve("vite")).href);
  const { config } = await (vite.loadConfigFromFile ?? vite.default.loadConfigFromFile)(env);
  const proxy = config.server?.proxy ?? {};
  for (const [path, rule] of Object.entries(proxy)) {
    proxy[path] = typeof rule === "string" ? move(rule) : { ...rule, target: move(rule.target) };
  }
  return config;
};
