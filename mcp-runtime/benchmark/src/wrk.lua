local body = io.open("body.json")
if body then
  wrk.method = "POST"
  wrk.body = body:read("*a")
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "p99_ms": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
