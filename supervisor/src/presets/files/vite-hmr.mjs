// As middleware, Vite reloads pages through port 24678 in every lane. This has it use the lane's own, HMR_PORT.
import { registerHooks } from "node:module";

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context);
    if (!/\/node_modules\/(rolldown-)?vite\/dist\/node\//.test(url) || !loaded.source) return loaded;
    return { ...loaded, source: String(loaded.source).replaceAll("24678", process.env.HMR_PORT) };
  },
});
