// Material's search reads `-`, `+`, `:` and a few more as operators, so that `--changed` or a
// pasted line finds nothing. It has no setting for that, so we tidy each query on its way there.
(() => {
  const QUERY = 2; // The type of the message that Material sends to its search worker.
  // What matters in `shop.py:3: never-read (possible): …` or `doubt (hook): …` is the name.
  const FINDING = /(?<=:\d+: )[a-z-]+(?=(?: \(possible\))?:)|(?<=doubt \()[a-z-]+(?=\):)/;
  const send = Worker.prototype.postMessage;

  Worker.prototype.postMessage = function (message, ...rest) {
    if (message?.type === QUERY && typeof message.data === "string") {
      const words = message.data.match(FINDING)?.[0] ?? message.data;
      message = { ...message, data: words.replace(/[-+:^~*\\<>]|# /g, " ") };
    }
    send.call(this, message, ...rest);
  };
})();
