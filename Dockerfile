FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/reachcurve
WORKDIR /source
COPY requirements.txt ./
RUN /opt/reachcurve/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY app app
COPY worker worker
COPY migrations migrations
RUN /opt/reachcurve/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 reachcurve
COPY --from=build /opt/reachcurve /opt/reachcurve
ENV PATH=/opt/reachcurve/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/reachcurve
EXPOSE 8000
# Starts only with REACHCURVE_API_KEYS, or with REACHCURVE_OPEN_WITHOUT_KEYS=true.
CMD ["reachcurve", "serve", "--host", "0.0.0.0", "--port", "8000"]
