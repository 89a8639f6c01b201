// The part of a host that runs in the browser: it puts a view in a sandboxed frame, and joins the
// official SDK's bridge to it.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

/** Resolves once the view has finished its handshake. */
async function openView(address: string): Promise<AppBridge> {
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.style.cssText = "display: block; width: 100%; border: 0";
  document.body.append(frame);

  const bridge = new AppBridge(null, { name: "ci", version: "1.0.0" }, {}, { hostContext: { theme: "light" } });
  // The SDK checks each of the view's messages against the extension's schemas.
  bridge.onerror = (error) => console.error(error.message);
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow!, frame.contentWindow!));
  frame.src = address;
  await initialized;
  return bridge;
}

Object.assign(globalThis, { openView });
